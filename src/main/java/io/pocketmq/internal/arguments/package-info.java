/** Checks the arguments of public calls, and holds the limits that they are checked against. */
@NullMarked
package io.pocketmq.internal.arguments;

import org.jspecify.annotations.NullMarked;
