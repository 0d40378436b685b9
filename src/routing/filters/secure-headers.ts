import { list, oneOf, verbatimHeaderValue } from '../definition/values.js';
import { defineFilter } from './filter.js';

const PERMISSIONS = `accelerometer ambient-light-sensor autoplay battery camera cross-origin-isolated display-capture
  document-domain encrypted-media execution-while-not-rendered execution-while-out-of-viewport fullscreen geolocation
  gyroscope keyboard-map magnetometer microphone midi navigation-override payment picture-in-picture
  publickey-credentials-get screen-wake-lock sync-xhr usb web-share xr-spatial-tracking`.split(/\s+/);

const OPT_IN = 'Permissions-Policy';

/** Each header by the argument that sets its value. The values are Spring's. */
const HEADERS = {
  xssProtectionHeader: ['X-Xss-Protection', '1 ; mode=block'],
  strictTransportSecurity: ['Strict-Transport-Security', 'max-age=631138519'],
  frameOptions: ['X-Frame-Options', 'DENY'],
  contentTypeOptions: ['X-Content-Type-Options', 'nosniff'],
  referrerPolicy: ['Referrer-Policy', 'no-referrer'],
  contentSecurityPolicy: [
    'Content-Security-Policy',
    "default-src 'self' https:; font-src 'self' https: data:; img-src 'self' https: data:; object-src 'none'; " +
      "script-src https:; style-src 'self' https: 'unsafe-inline'",
  ],
  downloadOptions: ['X-Download-Options', 'noopen'],
  permittedCrossDomainPolicies: ['X-Permitted-Cross-Domain-Policies', 'none'],
  permissionsPolicy: [OPT_IN, PERMISSIONS.map((feature) => `${feature}=()`).join(', ')],
} as const;

type Setting = keyof typeof HEADERS;

const SETTINGS = Object.keys(HEADERS) as Setting[];
const headerNames = list(
  oneOf(
    'header',
    SETTINGS.map((setting) => HEADERS[setting][0].toUpperCase()),
  ),
).default([]);
const value = verbatimHeaderValue.optional();
const values = Object.fromEntries(SETTINGS.map((setting) => [setting, value])) as Record<Setting, typeof value>;
const aliases = SETTINGS.flatMap((setting): [string, Setting][] => [
  [HEADERS[setting][0], setting],
  [`${setting.replace(/Header$/, '')}HeaderValue`, setting],
]);

export const secureHeaders = defineFilter({
  args: { enable: headerNames, disable: headerNames, ...values },
  // Spring's setter for the last one has no "s".
  aliases: { ...Object.fromEntries(aliases), permissionPolicyHeaderValue: 'permissionsPolicy' },
  create({ enable, disable, ...given }) {
    const added = SETTINGS.flatMap((setting) => {
      const [name, standard] = HEADERS[setting];
      const wanted = name !== OPT_IN || enable.includes(name.toUpperCase()) || given[setting] !== undefined;
      return wanted && !disable.includes(name.toUpperCase()) ? [[name, given[setting] ?? standard] as const] : [];
    });
    return {
      response({ headers }) {
        for (const [name, text] of added) if (headers.get(name) === undefined) headers.add(name, text);
      },
    };
  },
});
