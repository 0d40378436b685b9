import type { RequestHandler } from 'express';

/** A header on every answer, by which the command line tells the admin port from the proxy's or anyone else's. */
export const ADMIN_MARK = 'x-gateway-admin';

export const markAnswers: RequestHandler = (_, response, next) => {
  response.set(ADMIN_MARK, '1');
  next();
};
