from core.duties import Duty, register
from reminders import firing

register(Duty(firing.DUTY, "Fires the reminders that are due.", firing.fire_due_reminders, firing.next_due))
