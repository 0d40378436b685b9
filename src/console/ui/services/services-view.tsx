import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { Services } from '../../../services/service-directory.js';
import { Await, Badge, Empty } from '../components/feedback.js';
import { Icon } from '../components/icon.js';
import { Grid, Page } from '../components/page.js';
import { api, type Versioned } from '../data/api.js';
import { useLive } from '../data/live.js';
import { linkTo } from '../data/place.js';
import { useLoad } from '../data/requests.js';
import type { RouteRow } from '../data/route-rows.js';
import { counted } from '../data/text.js';
import { ServicesDialog } from './services-dialog.js';

const POLL_MS = 5000;

interface Service {
  name: string;
  /** Nothing if the service document lacks it. */
  addresses?: string[];
  routes: number;
}

/** The listed services, and those that a route names although they are not listed. Names match in any letter case. */
function gather(services: Services, rows: RouteRow[]): Service[] {
  const all = new Map<string, Service>();
  const named = (name: string): Service => {
    const service = all.get(name.toLowerCase()) ?? { name, routes: 0 };
    all.set(name.toLowerCase(), service);
    return service;
  };
  for (const [name, addresses] of Object.entries(services)) (named(name).addresses ??= []).push(...addresses);
  for (const { uri } of rows) {
    const name = /^lb:(?:\w+:)?\/\/([^/?#:]+)/i.exec(uri)?.[1];
    if (name) named(name).routes++;
  }
  return [...all.values()].sort((a, b) => a.name.localeCompare(b.name));
}

function ServiceList({ services }: { services: Services }): VNode {
  const rows = useLive().table.data?.rows;
  // The same element is given back between polls, so that a long list is not drawn again each second.
  return useMemo(() => {
    const list = gather(services, rows ?? []);
    return list.length === 0 ? (
      <Empty icon="services" title="No services yet">
        <p>
          List a service's addresses here, and a route can balance over them with <code>uri: lb://name</code>.
        </p>
      </Empty>
    ) : (
      <Grid label="Services" class="services" columns={['Service', 'Addresses', 'Used by']}>
        {list.map(({ name, addresses, routes }) => (
          <tr key={name}>
            <th scope="row">{name}</th>
            <td>
              <div class="chips">
                {!addresses && <Badge tone="warn">Not listed: 503, unless Nacos has it</Badge>}
                {addresses?.length === 0 && <Badge tone="warn">None, so requests get 503</Badge>}
                {addresses?.map((address) => (
                  <code>{address}</code>
                ))}
              </div>
            </td>
            <td class="muted">
              {routes > 0 ? <a href={linkTo('routes', `lb: //${name}`)}>{counted(routes, 'route')}</a> : 'No route'}
            </td>
          </tr>
        ))}
      </Grid>
    );
  }, [JSON.stringify(services), rows]);
}

export function ServicesView(): VNode {
  const services = useLoad(api.services, [], { everyMs: POLL_MS });
  const [opened, setOpened] = useState<Versioned<Services>>();

  function close(): void {
    setOpened(undefined);
    services.reload();
  }

  return (
    <Page
      title="Services"
      lead="The addresses behind each lb:// upstream."
      action={
        services.data && (
          <button onClick={() => setOpened(services.data)}>
            <Icon name="edit" />
            Edit services
          </button>
        )
      }
    >
      <div class="card">
        <Await loaded={services} what="the services">
          {({ value }) => <ServiceList services={value} />}
        </Await>
      </div>
      {opened && <ServicesDialog opened={opened} onClose={close} />}
    </Page>
  );
}
