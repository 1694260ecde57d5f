// Drives the built page. One process, so that all tests share the browsers.

import "./editing";
import "./verdicts";
import "./gallery";
import "./timeline";
import "./stepping";
import "./links";
import "./drafts";
import "./files";
import "./projects";
import "./logs";
import "./page";
import "./perfetto";
import "./package";
