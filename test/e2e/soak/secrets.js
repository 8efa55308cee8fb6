import { docker } from '#src/demo/images.js';
import { contentsOf } from '../../support/leaks.js';

/** Every secret has this in it, so that one search finds any of them. */
export const SECRET = 'soak-secret';

/** Looks for secrets, and keeps the places that had one. */
export class SecretSearch {
  leaks = [];

  constructor(h) {
    this.h = h;
  }

  search(place, text) {
    if (text.includes(SECRET)) this.leaks.push(place);
  }

  async searchStores() {
    this.search('the data folder', contentsOf(this.h.settings.data_dir));
    const records = await docker('inspect', ...(await this.h.objects('container'))).catch(({ stdout }) => stdout);
    this.search("the engine's records", records);
  }

  async searchLogs() {
    this.search("the server's log", this.h.lines.join());
    this.search("the engine's events", await docker('events', '--since', '1', '--until', '0s'));
  }
}
