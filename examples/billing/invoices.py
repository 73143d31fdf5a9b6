from datetime import date


def invoice_total(items, country, rates):
    """The amount due, with bulk discounts and tax."""
    subtotal = 0
    for item in items:
        price = item.unit_price * item.quantity
        if item.quantity >= 100:
            price *= 0.9
        elif item.quantity >= 20:
            price *= 0.95
        subtotal += price
    tax = subtotal * rates.get(country, 0.2)
    return round(subtotal + tax, 2)


def overdue_notices(invoices, mailer):
    sent = []
    for invoice in invoices:
        days = (date.today() - invoice.due).days
        if invoice.paid or days < 7:
            continue
        tone = "final" if days > 30 else "friendly"
        body = mailer.render(f"overdue_{tone}.txt", invoice=invoice, days=days)
        mailer.send(invoice.customer.email, "Payment overdue", body)
        sent.append(invoice.number)
    return sent


def export_invoices(invoices, folder, archive):
    unpaid = [invoice for invoice in invoices if not invoice.paid]
    unpaid.sort(key=lambda invoice: (invoice.due, invoice.number))
    rows = [(invoice.number, invoice.customer.name, invoice.total) for invoice in unpaid]
    folder.mkdir(parents=True, exist_ok=True)
    target = folder / f"{date.today():%Y-%m-%d}.csv"
    if target.exists():
        target.rename(target.with_suffix(".bak"))
    text = "\n".join(";".join(map(str, row)) for row in rows)
    target.write_text(text, encoding="utf-8")
    target.chmod(0o640)
    for invoice in unpaid:
        archive.record(invoice.number, exported=True, by=archive.current_user())
        if invoice.customer.wants_copy:
            archive.queue_copy(invoice.customer.email, invoice.number)
    return len(unpaid)
