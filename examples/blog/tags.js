function toSlug(name) {
  return name.toLowerCase().replace(/[^a-z0-9]+/g, "-").replace(/^-|-$/g, "");
}

export function indexTags(tags) {
  return new Map(tags.map((tag) => [toSlug(tag.name), tag]));
}
