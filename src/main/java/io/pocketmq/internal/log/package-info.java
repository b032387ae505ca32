/** The one log that all topics share: its records, its segments and the mark of how far it is forced. */
@NullMarked
package io.pocketmq.internal.log;

import org.jspecify.annotations.NullMarked;
