/** Meters for a store and its groups. It needs {@code io.micrometer:micrometer-core}. */
@NullMarked
package io.pocketmq.micrometer;

import org.jspecify.annotations.NullMarked;
