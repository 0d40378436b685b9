import { once } from 'node:events';
import { createServer } from 'node:net';

export const LOOPBACK = '127.0.0.1';

/** The ports of the local fleet. They are fixed, because the stored routes and snapshots refer to them. */
export interface Layout {
  redis: number;
  upstreams: { blue: number; green: number };
  gateways: { id: string; port: number; adminPort: number }[];
}

export const layoutFrom = (port: number): Layout => ({
  redis: port - 19,
  upstreams: { blue: port - 18, green: port - 17 },
  gateways: [0, 1, 2].map((n) => ({ id: `gateway-${n + 1}`, port: port + n, adminPort: port - 9 + n })),
});

export const urlOf = (port: number): string => `http://${LOOPBACK}:${port}`;

export async function checkFree(ports: number[]): Promise<void> {
  for (const port of ports) {
    const probe = createServer().listen(port, LOOPBACK);
    await once(probe, 'listening').catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'EADDRINUSE') throw error;
      throw new Error(
        `Port ${port} is in use. Is the fleet running already? Stop the program that has the port, ` +
          'or move the fleet with --port (npm start -- --port 8999).',
      );
    });
    await once(probe.close(), 'close');
  }
}
