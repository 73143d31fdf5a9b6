function truncateLabel(label, limit) {
  return label.length > limit ? `${label.slice(0, limit - 3)}...` : label;
}

export function listCart(cart) {
  return cart.items.map((item) => `${item.quantity} x ${truncateLabel(item.name, 30)}`);
}
