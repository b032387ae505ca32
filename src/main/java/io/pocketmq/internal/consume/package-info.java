/** Live consumer groups: who owns each queue, dispatch to handlers, and recording what they did. */
@NullMarked
package io.pocketmq.internal.consume;

import org.jspecify.annotations.NullMarked;
