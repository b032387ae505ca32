/** What the store's files use of the disk and of the address space, and the bounds on both. */
@NullMarked
package io.pocketmq.internal.space;

import org.jspecify.annotations.NullMarked;
