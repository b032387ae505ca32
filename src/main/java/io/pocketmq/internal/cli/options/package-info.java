/** The options that commands share, and the way from them to a store. */
@NullMarked
package io.pocketmq.internal.cli.options;

import org.jspecify.annotations.NullMarked;
