/**
 * Payloads as Chronicle {@code Bytes} and {@code BytesMarshallable}. It needs {@code net.openhft:chronicle-bytes}, and
 * uses only its heap memory.
 */
@NullMarked
package io.pocketmq.chronicle;

import org.jspecify.annotations.NullMarked;
