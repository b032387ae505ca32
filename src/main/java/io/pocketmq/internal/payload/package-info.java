/** The encoded content of a message, and the limits on what callers pass in. It depends on nothing else here. */
@NullMarked
package io.pocketmq.internal.payload;

import org.jspecify.annotations.NullMarked;
