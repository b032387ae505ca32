/** The commands that show how a store and its groups are doing. */
@NullMarked
package io.pocketmq.internal.cli.watch;

import org.jspecify.annotations.NullMarked;
