import escapeHtml from 'escape-html';

export interface Bar {
  label: string;
  peer: string;
  ratio: number;
}

const [WIDTH, LEFT, TOP, ROW] = [760, 330, 44, 24];

/** How many times as fast as its peer each piece of work is, on a linear scale. */
export function drawChart(title: string, bars: readonly Bar[]): string {
  const unit = (WIDTH - LEFT - 60) / Math.max(...bars.map(({ ratio }) => ratio));
  const bottom = TOP + ROW * bars.length;
  const rows = bars.map(({ label, peer, ratio }, i) => {
    const [y, length] = [TOP + ROW * i, Math.round(unit * ratio)];
    return [
      `<text x="${LEFT - 8}" y="${y + 16}" text-anchor="end">${escapeHtml(label)} <tspan fill="#667">· ${escapeHtml(peer)}</tspan></text>`,
      `<rect x="${LEFT}" y="${y + 4}" width="${length}" height="${ROW - 8}" fill="#2a6fb0"/>`,
      `<text x="${LEFT + length + 6}" y="${y + 16}">${ratio.toFixed(ratio < 10 ? 1 : 0)}×</text>`,
    ].join('');
  });
  const level = Math.round(LEFT + unit);
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${bottom + 28}" font-family="sans-serif" font-size="13" fill="#112">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    `<text x="16" y="26" font-weight="bold">${escapeHtml(title)}</text>`,
    ...rows,
    `<path d="M${level} ${TOP}V${bottom + 4}" stroke="#e80" stroke-width="2"/>`,
    `<text x="${level}" y="${bottom + 18}" text-anchor="middle" fill="#667">the peer</text>`,
    '</svg>\n',
  ].join('\n');
}
