/** Typed payloads: send and handle values instead of bytes, on any broker. */
@NullMarked
package io.pocketmq.codec;

import org.jspecify.annotations.NullMarked;
