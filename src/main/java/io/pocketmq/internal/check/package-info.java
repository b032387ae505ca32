/** Looks after a store as a whole: verifying it, backing it up, and salvaging it. */
@NullMarked
package io.pocketmq.internal.check;

import org.jspecify.annotations.NullMarked;
