/** Which addresses from a model or a tool the page may use. */

/**
 * @param {string} address
 * @returns {string | undefined}
 */
export function linkTarget(address) {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  return url && ["http:", "https:", "mailto:"].includes(url.protocol) ? url.href : undefined;
}

/**
 * Loading an image tells its host whatever the address holds, so only listed hosts are asked.
 * @param {string} address
 * @param {string[]} hosts
 */
export function imageAllowed(address, hosts) {
  if (/^data:image\/(png|jpeg|gif|webp|avif);base64,/i.test(address)) return true;
  if (!linkTarget(address)) return false;
  const { host } = new URL(address);
  return hosts.some((allowed) =>
    allowed.startsWith("*.") ? host.endsWith(allowed.slice(1)) : host === allowed,
  );
}
