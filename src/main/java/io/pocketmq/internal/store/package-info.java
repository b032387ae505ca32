/** The append path, forcing, checkpoints, recovery, retention and reading. Locks are taken in the order maintenance, append. */
@NullMarked
package io.pocketmq.internal.store;

import org.jspecify.annotations.NullMarked;
