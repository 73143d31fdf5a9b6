function slugify(text) {
  return text.toLowerCase().replace(/[^a-z0-9]+/g, "-").replace(/^-|-$/g, "");
}

export function getPostUrl(post) {
  return `/posts/${post.year}/${slugify(post.title)}`;
}
