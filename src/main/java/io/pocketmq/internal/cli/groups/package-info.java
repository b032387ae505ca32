/** The commands that change groups and move their offsets. */
@NullMarked
package io.pocketmq.internal.cli.groups;

import org.jspecify.annotations.NullMarked;
