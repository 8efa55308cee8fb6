const [WIDTH, LEFT, RIGHT, ROW, TOP] = [760, 380, 700, 28, 48];
const TICKS = [0.5, 1, 2, 5, 10, 20, 50];

/** An SVG of `{ label, ratio }` rows, as bars that start from 1× on a logarithmic scale. */
export function chart(rows) {
  const x = (ratio) =>
    Math.round(LEFT + ((RIGHT - LEFT) * Math.log(ratio / TICKS[0])) / Math.log(TICKS.at(-1) / TICKS[0]));
  const bottom = TOP + rows.length * ROW;
  const ticks = TICKS.map(
    (tick) =>
      `<path d="M${x(tick)} ${TOP}V${bottom}" stroke="${tick === 1 ? '#57606a' : '#d8dee4'}"/>` +
      `<text x="${x(tick)}" y="${bottom + 18}" text-anchor="middle" fill="#57606a">${tick}×</text>`,
  );
  const bars = rows.map(({ label, ratio }, index) => {
    const [y, from, to] = [TOP + index * ROW, Math.min(x(1), x(ratio)), Math.max(x(1), x(ratio))];
    return (
      `<text x="16" y="${y + 19}">${label}</text>` +
      `<rect x="${from}" y="${y + 6}" width="${to - from}" height="16" fill="${ratio < 1 ? '#bc4c00' : '#0969da'}"/>` +
      `<text x="${to + 6}" y="${y + 19}">${Number(ratio.toPrecision(2))}×</text>`
    );
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + 32}" font-family="sans-serif" font-size="13" fill="#1f2328">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    '<text x="16" y="28" font-size="15" font-weight="bold">How many times faster oz-runtime is</text>',
    ...ticks,
    ...bars,
    '</svg>\n',
  ].join('\n');
}
