import { Inject, Injectable } from '@nestjs/common';
import { BodyReader, type HttpRequest, mediaTypeOf, parseAside, readBytes } from '#admin';
import { type FileFormat, type FileLimits, textLimitsOf } from '../route-files/file-text.js';
import { FILE_PARSER, ROUTE_PARSER } from '../route-files/parse-job.js';
import type { FileOptions, RouteFile } from '../route-files/route-file.js';
import { ADMIN_SETTINGS, type AdminSettings, InjectSettings, type Settings } from '../settings/settings.js';

/** Routes are YAML unless they are said to be JSON, whatever else a type says. */
const formatOf = (request: HttpRequest): 'json' | 'yaml' => (/[/+]json$/.test(mediaTypeOf(request)) ? 'json' : 'yaml');

/** Reads bodies within the gateway's limits, and routes by their own rules. */
@Injectable()
export class GatewayBodyReader extends BodyReader {
  private readonly fileLimits: FileLimits;
  private readonly routesKey: string;

  constructor(
    @InjectSettings() { maxRoutes, profile }: Settings,
    @Inject(ADMIN_SETTINGS) { maxBodyBytes, maxBodyDepth }: AdminSettings,
  ) {
    const fileLimits = { MAX_ROUTES: maxRoutes, MAX_DOCUMENT_BYTES: maxBodyBytes, MAX_DOCUMENT_DEPTH: maxBodyDepth };
    super(textLimitsOf(fileLimits));
    this.fileLimits = fileLimits;
    this.routesKey = profile.routesKey;
  }

  override read(request: HttpRequest): Promise<unknown> {
    const isTable = request.params.key === this.routesKey && !mediaTypeOf(request).includes('patch');
    return isTable ? this.readRoute(request) : super.read(request);
  }

  /** One value, in which an argument such as `1.10` stays as it is written. */
  async readRoute(request: HttpRequest): Promise<unknown> {
    const bytes = await readBytes(request, this.limits.bytes);
    return (await parseAside(ROUTE_PARSER, { bytes, format: formatOf(request), limits: this.fileLimits })).value;
  }

  async readRoutes(request: HttpRequest): Promise<RouteFile> {
    const format = mediaTypeOf(request) === 'text/x-java-properties' ? 'properties' : formatOf(request);
    return this.parseRoutes({ bytes: await readBytes(request, this.limits.bytes), format });
  }

  parseRoutes(file: FileOptions & { bytes: Uint8Array; format: FileFormat }): Promise<RouteFile> {
    return parseAside(FILE_PARSER, { ...file, limits: this.fileLimits });
  }
}
