// Modules talk through the events of dom.js. Their order here is the order of the layers that keep their size.

import "./plan.js";
import "./labels.js";
import "./route.js";
import "./explore.js";
import "./robots.js";
import "./query.js";
import "./space.js";
import { follow } from "./graph.js";
import { watchStatus } from "./header.js";

watchStatus();
follow();
