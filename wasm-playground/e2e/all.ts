// Drives the built page in Chromium. One process, so that all tests share one browser.

import "./editing";
import "./gallery";
import "./timeline";
import "./links";
import "./files";
import "./page";
