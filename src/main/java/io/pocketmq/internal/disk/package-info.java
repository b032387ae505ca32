/** The only engine code that touches files, behind an interface that tests can replace. */
@NullMarked
package io.pocketmq.internal.disk;

import org.jspecify.annotations.NullMarked;
