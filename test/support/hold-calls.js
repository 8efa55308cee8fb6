/**
 * Keeps the calls that match waiting until `release`. `intercept` is for MemoryEngine's `intercept` or StandInWarp's
 * `decide`, and `reached` resolves to the first call that it holds.
 */
export function holdCalls(matches) {
  const hold = {};
  const released = new Promise((resolve) => (hold.release = resolve));
  hold.reached = new Promise((resolve) => {
    hold.intercept = (call) => {
      if (!matches(call)) return undefined;
      resolve(call);
      return released;
    };
  });
  return hold;
}
