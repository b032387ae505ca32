/** Reaches the members of public values that are kept out of the public API. */
@NullMarked
package io.pocketmq.internal.access;

import org.jspecify.annotations.NullMarked;
