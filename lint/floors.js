// The oldest Chromium that each page works in. build.rs and src/web/page/startup.rs have the same numbers.

export const WALL = 66;
export const CONSOLE = 87;
