// Says that the page has not started, and loads it again, ever less often. It is ES5 and is served as it stands.

(function () {
  var FIRST_WAIT_MS = 5000;
  var LONGEST_WAIT_MS = 160000;
  /** A request may hang, and never fail. */
  var TIMEOUT_MS = 60000;
  var ASK_EVERY_MS = 5000;
  var WAIT_KEY = 'keywall-startup-wait';

  var root = document.documentElement;
  var hasFailed = false;

  function hasStarted() {
    return root.getAttribute('data-startup') === 'done';
  }

  function isNewEnough() {
    try {
      var style = document.querySelector('script[data-needs]');
      var hasLetterClasses = new RegExp('\\p{L}', 'u').test('a');
      return (
        hasLetterClasses &&
        'AbortController' in window &&
        CSS.supports((style && style.getAttribute('data-needs')) || '')
      );
    } catch (error) {
      return false;
    }
  }

  /** It doubles with each load that fails. A browser that cannot count those waits the longest. */
  function nextWait() {
    try {
      var wait = Number(sessionStorage.getItem(WAIT_KEY)) || FIRST_WAIT_MS;
      sessionStorage.setItem(WAIT_KEY, String(Math.min(2 * wait, LONGEST_WAIT_MS)));
      return wait;
    } catch (error) {
      return LONGEST_WAIT_MS;
    }
  }

  function forgetWait() {
    try {
      sessionStorage.removeItem(WAIT_KEY);
    } catch (error) {
      // Then nothing was kept.
    }
  }

  /** The browser's own error page, or a portal's, would never come back here. */
  function reloadOnceServerAnswers() {
    var request = new XMLHttpRequest();
    request.open('GET', location.href);
    request.setRequestHeader('Accept', 'text/html');
    request.timeout = ASK_EVERY_MS;
    request.onloadend = function () {
      if (/ id="(startup|boot)"/.test(request.responseText)) location.reload();
      else setTimeout(reloadOnceServerAnswers, ASK_EVERY_MS);
    };
    request.send();
  }

  /** A reload alone would take a damaged file from the cache again. */
  function refreshFiles() {
    /** @type {HTMLLinkElement[]} */
    var links = [].slice.call(document.querySelectorAll('link[href*="assets/"]'));
    var refreshed = links.map(function (link) {
      return fetch(link.href, { cache: 'reload', credentials: 'same-origin' })
        .then(function (response) {
          return response.blob();
        })
        .catch(function () {});
    });
    var timeUp = new Promise(function (resolve) {
      setTimeout(resolve, TIMEOUT_MS);
    });
    return Promise.race([Promise.all(refreshed), timeUp]);
  }

  function retry() {
    if (hasStarted()) return;
    // While files are still arriving, the link is slow or stuck, and what has come is worth keeping.
    var refreshed = document.readyState === 'complete' ? refreshFiles() : Promise.resolve();
    refreshed.then(function () {
      if (hasStarted()) return;
      // Requests that hang hold all of the browser's connections to the server.
      window.stop();
      reloadOnceServerAnswers();
    });
  }

  function fail() {
    if (hasFailed || hasStarted()) return;
    hasFailed = true;
    root.setAttribute('data-startup', 'failed');
    setTimeout(retry, nextWait());
  }

  /** @param {Event} event a script that did not load, or did not run; those that a TV adds do not count */
  function onError(event) {
    var isOwnModule = event.target instanceof HTMLScriptElement && event.target.type === 'module';
    if (isOwnModule || (event instanceof ErrorEvent && /\/assets\//.test(event.filename))) fail();
  }

  if (!isNewEnough()) return root.setAttribute('data-startup', 'too-old');
  addEventListener('error', onError, true);
  addEventListener('startup-failed', fail);
  addEventListener('startup-done', forgetWait);
  setTimeout(fail, TIMEOUT_MS);
})();
