/** A word or a few, such as `basic`, `client_credentials` or `us-east-1`. A random token does not match. */
const WORDS =
  /^(?:[A-Z]?[a-z]{1,14}|[A-Z]{1,14}|OAuth)\d{0,3}(?:[-_.](?:[a-z]{1,14}\d{0,3}|[A-Z]{1,14}|\d{1,8}[a-z]?)){0,5}$/;
const QUANTITY = /^\d{1,10}(?:\.\d{1,3})?(?:ms|[smhd]|[kmg]i?b?)?$/i;

/** A setting is ordinary only if both its name and its value say so. The names are in snake case. */
const ORDINARY_SETTINGS: [name: RegExp, value: RegExp][] = [
  [/(^|_)(type|(pg)?(ssl)?mode|method|scheme|strategy|mechanism|algorithm|format)$/, WORDS],
  // These words can also say whose secret it is, as in PASSWORD_BACKEND.
  [
    /^(?!.*(secret|token|pass|pwd|key|credential|cookie))(.*_)?(provider|backend|flow|level|region|model|auth_source)$/,
    WORDS,
  ],
  [/(^|_)auth(entication)?$/, /^(basic|bearer|digest|ntlm|oauth2?|oidc|saml|(sql|active ?directory) ?[a-z ]+)$/i],
  [/(^|_)(limit|budget|count|length|size|bytes|port|retries|attempts|rounds)$/, QUANTITY],
  [
    /(^|_)(ttl|timeout|interval|lifetime|expiry|expiration|expires_in|age|ms|secs|seconds|minutes|hours|days)$/,
    QUANTITY,
  ],
  [
    /(^|_)(max|min|num|budget|thinking|input|output|context)_([a-z]+_)?tokens$|(^|_)tokens_(max|min|per_[a-z]+)$/,
    QUANTITY,
  ],
  [/(^|_)(file|dir|sock)$/, /^(\/([a-z_.-]+\d{0,4})?){2,8}$/],
];
const MAX_LENGTH = 64;

/** True for a setting that is no secret, even if its name mentions one: `AUTH_TYPE=basic`, `MAX_TOKENS=8000`. */
export function isOrdinarySetting(name: string, value: string): boolean {
  if (name.length > MAX_LENGTH || value.length > MAX_LENGTH) return false;
  const snakeCase = name.replace(/(?<=[a-z])(?=[A-Z])|[-. ]/g, '_').toLowerCase();
  return ORDINARY_SETTINGS.some(([names, values]) => names.test(snakeCase) && values.test(value));
}
