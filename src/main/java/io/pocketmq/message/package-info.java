/** Messages and the values that name them. All but the builder and the view are immutable. */
@NullMarked
package io.pocketmq.message;

import org.jspecify.annotations.NullMarked;
