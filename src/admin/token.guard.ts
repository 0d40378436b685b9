import { createHash, timingSafeEqual } from 'node:crypto';
import { type CanActivate, type ExecutionContext, Injectable, UnauthorizedException } from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import type { Request } from 'express';
import { adminToken } from '../settings/data-dir.js';
import { InjectSettings, type Settings } from '../settings/settings.js';

/** Opens a controller or a call to everyone. All else needs the token. */
export const Public = Reflector.createDecorator<void, true>({ transform: () => true });

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

@Injectable()
export class TokenGuard implements CanActivate {
  private readonly expected: Buffer;

  constructor(
    @InjectSettings() settings: Settings,
    private readonly reflector: Reflector,
  ) {
    this.expected = digest(adminToken(settings));
  }

  canActivate(context: ExecutionContext): boolean {
    if (this.reflector.getAllAndOverride(Public, [context.getHandler(), context.getClass()])) return true;
    const { authorization = '' } = context.switchToHttp().getRequest<Request>().headers;
    const token = /^Bearer +(\S+)$/i.exec(authorization)?.[1];
    if (token !== undefined && timingSafeEqual(digest(token), this.expected)) return true;
    throw new UnauthorizedException('Send the admin token as "Authorization: Bearer <token>".');
  }
}
