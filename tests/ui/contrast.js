// Contrast against the pixels behind each text. axe gives no answer over a gradient or a picture.

/** A line for each text under WCAG AA's 4.5, and the number of texts that were looked at. */
export async function faintTexts(page) {
  const texts = await page.evaluate(() => {
    // The page must not change between this look and the screenshot.
    window.frozen = document.querySelector('.stage');
    const stage = window.frozen.cloneNode(true);
    window.frozen.before(stage);
    for (const element of stage.querySelectorAll('.rolls')) element.className = '';
    const walker = document.createTreeWalker(stage, NodeFilter.SHOW_TEXT);
    const found = [];
    for (let node; (node = walker.nextNode());) {
      const element = node.parentElement;
      const range = document.createRange();
      if (!node.data.trim() || !element.checkVisibility({ visibilityProperty: true })) continue;
      range.selectNodeContents(node);
      const { color, fill } = getComputedStyle(element);
      found.push({
        element,
        text: node.data,
        ink: element instanceof SVGElement ? fill : color,
        box: range.getBoundingClientRect().toJSON(),
      });
    }
    for (const { element } of found) Object.assign(element.style, { color: 'transparent', fill: 'transparent' });
    window.frozen.style.opacity = '0';
    return found.map(({ text, ink, box }) => ({ text, ink, box }));
  });
  const shot = (await page.screenshot()).toString('base64');
  return page.evaluate(
    async ([all, png]) => {
      document.querySelector('.stage').remove();
      window.frozen.style.opacity = '';
      const picture = Object.assign(new Image(), { src: `data:image/png;base64,${png}` });
      await picture.decode();
      const pen = new OffscreenCanvas(picture.width, picture.height).getContext('2d');
      pen.drawImage(picture, 0, 0);
      const linear = (part) => (part <= 10 ? part / 3294.6 : ((part / 255 + 0.055) / 1.055) ** 2.4);
      const light = ([red, green, blue]) =>
        0.05 + 0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue);
      const faults = all.flatMap(({ text, ink, box }) => {
        const own = light(ink.match(/[\d.]+/g).map(Number));
        const behind = [0.1, 0.3, 0.5, 0.7, 0.9].map((along) =>
          light(pen.getImageData(box.x + along * box.width, box.y + box.height / 2, 1, 1).data),
        );
        // The second worst, since a grid line may cross a label.
        const ratio = behind.map((back) => Math.max(own / back, back / own)).sort((a, b) => a - b)[1];
        return ratio < 4.5 ? [`"${text}" has ${ratio.toFixed(1)}`] : [];
      });
      return { faults, count: all.length };
    },
    [texts, shot],
  );
}
