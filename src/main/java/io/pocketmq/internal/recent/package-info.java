/** The messages that are kept on the heap, so that consumers which keep up need not read them from the log. */
@NullMarked
package io.pocketmq.internal.recent;

import org.jspecify.annotations.NullMarked;
