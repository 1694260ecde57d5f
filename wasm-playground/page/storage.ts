// The browser's storage, which may be full, damaged or forbidden.

type Area = "localStorage" | "sessionStorage";

export function storedKeys(area: Area): string[] {
  try {
    return Object.keys(window[area]);
  } catch {
    return [];
  }
}

export function readStored(area: Area, key: string): unknown {
  try {
    return JSON.parse(window[area].getItem(key) ?? "null");
  } catch {
    return null;
  }
}

/** `undefined` removes the key. False if the browser refuses, and the old value then stays. */
export function store(area: Area, key: string, value: unknown): boolean {
  try {
    if (value === undefined) window[area].removeItem(key);
    else window[area].setItem(key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}
