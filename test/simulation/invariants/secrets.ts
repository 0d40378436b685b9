import { passwordOf } from '../app/secrets.js';
import type { Invariant } from './invariant.js';

/** No command has a secret in clear, so no key, notice or event has. Nor does a log line or the end of a call. */
export const secretsStaySealed: Invariant = ({ isSealed, leaks }, judge) => {
  const [first] = leaks;
  if (isSealed) judge(!first, first?.at, () => first.text);
};

/** The app is given each secret as it was written, in `apply` and in `value`. */
export const holdersHaveSecretsInClear: Invariant = ({ holdings, isSealed }, judge) => {
  for (const { life, applies, uses } of isSealed ? holdings : []) {
    for (const { value, at } of [...applies, ...uses]) {
      const wrong = () => `${life.name} was given ${value.write} with the password ${value.password}`;
      judge(value.password === passwordOf(value.write), at, wrong);
    }
  }
};
