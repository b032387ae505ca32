/** Finds the command of mqadmin that was named, and runs it. The commands are in the packages below this one, by job. */
@NullMarked
package io.pocketmq.internal.cli;

import org.jspecify.annotations.NullMarked;
