// Numbers and times in words.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["min", 60],
];

export const count = (number) => whole.format(number);
export const plural = (number, noun) => (number === 1 ? noun : `${noun}s`);
export const counted = (number, noun) => `${count(number)} ${plural(number, noun)}`;
export const times = (trend) => `${trend.toFixed(1)}×`;
export const sentence = (text) => `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;

export function percent(share) {
  return share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`;
}

export function ago(time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  const [unit, length] = UNITS.find(([, length]) => seconds >= length) ?? [];
  return unit ? `${Math.floor(seconds / length)} ${unit} ago` : "just now";
}
