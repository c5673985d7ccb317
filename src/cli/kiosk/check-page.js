// What `keywall kiosk` asks of its page. An animation frame runs only while the browser really draws.
new Promise((resolve) => {
  function kind() {
    const [{ responseStatus = 200 } = {}] = performance.getEntriesByType('navigation');
    const refusal = document.querySelector('[data-refusal]')?.getAttribute('data-refusal');
    if (refusal) return refusal.endsWith('token') ? 'token_refusal' : 'refusal';
    if (location.protocol === 'chrome-error:' || responseStatus >= 400) return 'error';
    return document.readyState === 'complete' && !document.getElementById('boot') ? 'foreign' : 'wall';
  }
  requestAnimationFrame(() => resolve({ isDrawing: true, kind: kind() }));
  // A page that is out of sight has no reason to draw.
  setTimeout(() => resolve({ isDrawing: document.hidden, kind: kind() }), 3000);
});
