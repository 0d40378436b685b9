import type { VNode } from 'preact';

const RING = 'M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5z';

const PATHS = {
  fleet: 'M2 2.5h12V7H2zM2 9h12v4.5H2zM4.5 4.75h.5M4.5 11.25h.5',
  routes: 'M1.5 8H5c3 0 2-4 5-4h4M5 8c3 0 2 4 5 4h4M12 2l2 2-2 2M12 10l2 2-2 2',
  history: 'M2.3 9.5A5.9 5.9 0 1 0 3 4.8M2.5 2v3.2h3.2M8 5v3.2l2.2 1.3',
  tester: 'M14 2 2 6.5l5 2.5 2.5 5zM14 2 7 9',
  services: 'M8 1.5 13.8 4.7v6.6L8 14.5 2.2 11.3V4.7zM2.4 4.9 8 8l5.6-3.1M8 8v6.3',
  documents: 'M3.5 1.8h6l3 3v9.4h-9zM9.5 1.8v3h3M5.8 8.2h4.4M5.8 10.8h4.4',
  rollout: 'M2 13.5h3.5V10H9V6.5h3.5v-4M10.5 4.3l2-2 2 2',
  good: `${RING}M5.4 8.2l1.8 1.8 3.4-3.8`,
  warn: 'M8 2 14.5 13.5h-13zM8 6.5v3M8 11.5v.01',
  bad: `${RING}M6 6l4 4M10 6l-4 4`,
  info: `${RING}M8 7.5V11M8 5v.01`,
  wait: `${RING}M8 4.8V8l2 1.5`,
  off: `${RING}M5.5 8h5`,
  lock: 'M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2',
  search: 'M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.5 10.5 14 14',
  plus: 'M8 3v10M3 8h10',
  upload: 'M8 10.5v-8M5 5.3l3-3 3 3M2.5 10v3.5h11V10',
  download: 'M8 2.5v8M5 7.7l3 3 3-3M2.5 10v3.5h11V10',
  overview: 'M2.5 2.5H7V7H2.5zM9 2.5h4.5V7H9zM2.5 9H7v4.5H2.5zM9 9h4.5v4.5H9z',
  activity: 'M1.5 8h2.7L6 3l4 10 1.8-5h2.7',
  requests: 'M2 9l1.8-6h8.4L14 9v4.5H2zM2 9h3.5l1 1.7h3l1-1.7H14',
  webhooks: 'M3 11.5h10L11.8 9.5V6.3a3.8 3.8 0 0 0-7.6 0v3.2zM6.7 13.8h2.6',
  settings: 'M2 4.5h6M11 4.5h3M2 11.5h3M8 11.5h6M8 3h3v3H8zM5 10h3v3H5z',
  close: 'M4 4l8 8M12 4l-8 8',
  edit: 'M2.5 13.5l.7-3.2L11 2.5 13.5 5l-7.8 7.8zM9.5 4 12 6.5',
  trash: 'M2.5 4h11M6 4V2.2h4V4M4 4l.6 9.8h6.8L12 4M6.7 7v4M9.3 7v4',
  leave: 'M6.5 2.5h-4v11h4M6.5 8H14M11 5l3 3-3 3',
};

export type IconName = keyof typeof PATHS;

export const Icon = ({ name }: { name: IconName }): VNode => (
  <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
    <path d={PATHS[name]} />
  </svg>
);
