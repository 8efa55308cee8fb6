/** When each fault began and ended, by the system's clock, which the server's events also use. */
export class Timeline {
  #faults = [];

  /** Records a fault's start. It lasts until its `to` is set. */
  begin(kind, details) {
    const fault = { kind, ...details, from: Date.now(), to: Infinity };
    this.#faults.push(fault);
    return fault;
  }

  async during(kind, work) {
    const fault = this.begin(kind);
    await work();
    fault.to = Date.now();
  }

  /** The faults of some kinds that overlap a span of time. */
  between(from, to, ...kinds) {
    return this.#faults.filter(
      (fault) => fault.from <= to && fault.to >= from && (kinds.length === 0 || kinds.includes(fault.kind)),
    );
  }

  isUnderWay(...kinds) {
    return this.between(Infinity, Infinity, ...kinds).length > 0;
  }

  /** A line for each kind of fault. */
  summary() {
    const nameOf = ({ kind, freezer }) => (freezer ? `${kind} (${freezer})` : kind);
    return [...Map.groupBy(this.#faults, nameOf)].map(([kind, faults]) => {
      const longest = Math.max(...faults.map(({ from, to }) => to - from));
      return `${faults.length} × ${kind}, for up to ${Math.ceil(longest / 1000)} s`;
    });
  }
}
