/** The commands that create, change and show topics. */
@NullMarked
package io.pocketmq.internal.cli.topics;

import org.jspecify.annotations.NullMarked;
