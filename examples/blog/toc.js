function slugifyHeading(heading) {
  const slug = heading.trim().toLowerCase().replace(/[^a-z0-9]+/g, "-");
  return slug.replace(/^-|-$/g, "");
}

export function linkHeading(heading) {
  return { text: heading, href: "#" + slugifyHeading(heading) };
}
