import { readFile } from 'node:fs/promises';
import { Controller, Get, NotFoundException, Param, Res } from '@nestjs/common';
import type { Response } from 'express';
import { Public } from '../admin/token.guard.js';

/** The build puts the console's files beside the bundle that this code is part of. */
const FOLDER = new URL('console/', import.meta.url);
const ASSETS = ['main.js', 'main.css', 'icon.svg'];

const HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join('; '),
  'x-content-type-options': 'nosniff',
  'x-frame-options': 'DENY',
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-store',
};

/** Serves the web console. Its files hold no data: the page calls the admin API with the user's token. */
@Public()
@Controller()
export class ConsoleController {
  @Get()
  page(@Res() response: Response): Promise<void> {
    return send(response, 'index.html');
  }

  @Get('console/:name')
  asset(@Param('name') name: string, @Res() response: Response): Promise<void> {
    if (!ASSETS.includes(name)) throw new NotFoundException('The console has no such file.');
    return send(response, name);
  }
}

async function send(response: Response, name: string): Promise<void> {
  const content = await readFile(new URL(name, FOLDER));
  response.set(HEADERS).type(name).send(content);
}
