// The park's six charts in ECharts, from the same socket. Every other panel is bare text, which costs least.

const query = new URLSearchParams(location.search);
const base = { textStyle: { color: '#a5c0e6', fontSize: 16 } };
const grid = { left: 70, right: 20, top: 30, bottom: 30 };
const label = { show: true, color: '#f1f8ff', fontSize: 20 };
const names = (items) => items.map((item) => item.label);
const values = (items) => items.map((item) => item.value);

const CHARTS = {
  energy: ({ items }) => ({
    legend: { orient: 'vertical', right: 0, top: 'middle' },
    series: [
      {
        type: 'pie',
        center: ['25%', '50%'],
        radius: ['60%', '80%'],
        label: { show: false },
        data: items.map(({ label: name, value }) => ({ name, value })),
      },
    ],
  }),
  tenants: ({ items }) => ({
    grid: { ...grid, left: 110, right: 70 },
    xAxis: { show: false },
    yAxis: { type: 'category', inverse: true, data: names(items) },
    series: [{ type: 'bar', label: { ...label, position: 'right' }, data: values(items) }],
  }),
  parking: ({ items }) => ({
    grid,
    xAxis: { type: 'category', data: names(items) },
    yAxis: { max: 100 },
    series: [{ type: 'bar', label: { ...label, position: 'top' }, data: values(items) }],
  }),
  power: ({ series }) => ({
    grid,
    legend: { top: 0 },
    xAxis: { type: 'time' },
    yAxis: {},
    series: series.map(({ name, points }) => ({ name, type: 'line', showSymbol: false, areaStyle: {}, data: points })),
  }),
  online: ({ value }) => {
    const hidden = Object.fromEntries(
      ['pointer', 'axisTick', 'splitLine', 'axisLabel'].map((part) => [part, { show: false }]),
    );
    return {
      series: [
        {
          type: 'gauge',
          startAngle: 90,
          endAngle: -270,
          progress: { show: true },
          ...hidden,
          data: [{ value: Math.round(100 * value) }],
        },
      ],
    };
  },
  site: ({ items }) => ({
    grid: { left: 0, right: 0, top: 0, bottom: 0 },
    xAxis: { show: false, min: 0, max: 100 },
    yAxis: { show: false, min: 0, max: 100, inverse: true },
    series: [
      {
        type: 'scatter',
        symbolSize: 18,
        label: { ...label, position: 'top', formatter: '{b}' },
        data: items.map(({ label: name, text, x, y }) => ({ id: name, name: `${name}\n${text} °C`, value: [x, y] })),
      },
    ],
  }),
};

const TEXTS = {
  stat: ({ text }) => text,
  readings: ({ items }) => items.map(({ device, metric, value }) => `${device} ${metric} ${value}`).join('\n'),
  table: ({ items }) => items.map((cells) => cells.join(' ')).join('\n'),
  alarms: ({ items }) => items.map(({ name, level }) => `${name} ${level}`).join('\n'),
  notice: ({ items }) => items.join(' '),
};

const draws = new Map();

function mount(id, kind) {
  const section = document.body.appendChild(document.createElement('section'));
  section.style.gridArea = id;
  section.appendChild(document.createElement('h2')).textContent = id;
  const box = Object.assign(section.appendChild(document.createElement('div')), { id });
  if (CHARTS[id] && query.has('bare')) return (data) => (box.textContent = JSON.stringify(data).slice(0, 80));
  if (!CHARTS[id]) return (data) => (box.textContent = TEXTS[kind](data));
  const chart = globalThis.echarts.init(box);
  return (data) => chart.setOption({ ...base, ...CHARTS[id](data) });
}

new WebSocket(query.get('socket')).onmessage = (event) => {
  const { type, id, kind, data } = JSON.parse(event.data);
  if (type === 'hello') document.documentElement.dataset.connection = 'online';
  if (type !== 'panel') return;
  if (!draws.has(id)) draws.set(id, mount(id, kind));
  draws.get(id)(data);
};
setInterval(
  () =>
    (document.querySelector('header').textContent = `Riverside Smart Park ${new Date().toTimeString().slice(0, 8)}`),
  1000,
);
