// Modules talk through the events of dom.js. Their order here is the order of the layers that keep their size.

import "./plan.js";
import "./measurements.js";
import "./labels.js";
import "./robots.js";
import "./details.js";
import "./review.js";
import "./query.js";
import "./route.js";
import "./explore.js";
import "./corrections.js";
import "./downloads.js";
import "./space.js";
import { follow } from "./graph.js";
import { watchStatus } from "./header.js";

watchStatus();
follow();
