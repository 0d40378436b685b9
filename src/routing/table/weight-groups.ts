import type { Route } from './route.js';

/** The route drawn from each group, for one request. */
export type Draws = Map<string, Route | undefined>;

/** The routes that share traffic by weight. */
export class WeightGroups {
  private readonly groups = new Map<string, { total: number; routes: Route[] }>();

  constructor(routes: readonly Route[]) {
    for (const route of routes) {
      if (!route.share) continue;
      const group = this.groups.get(route.share.group) ?? { total: 0, routes: [] };
      group.total += route.share.weight;
      group.routes.push(route);
      this.groups.set(route.share.group, group);
    }
  }

  /** Whether the route is the one drawn from its group. A group is drawn from once in `draws`. */
  admits(route: Route, group: string, draws: Draws): boolean {
    if (!draws.has(group)) draws.set(group, this.draw(group));
    return draws.get(group) === route;
  }

  private draw(name: string): Route | undefined {
    const group = this.groups.get(name);
    let left = Math.random() * (group?.total ?? 0);
    return group?.routes.find(({ share }) => (left -= share?.weight ?? 0) < 0);
  }
}
