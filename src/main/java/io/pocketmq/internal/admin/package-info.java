/** Carries out the operator's calls, and builds their reports. */
@NullMarked
package io.pocketmq.internal.admin;

import org.jspecify.annotations.NullMarked;
