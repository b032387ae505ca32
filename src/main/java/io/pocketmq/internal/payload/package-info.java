/** The encoded content of a message. */
@NullMarked
package io.pocketmq.internal.payload;

import org.jspecify.annotations.NullMarked;
